"""The compiled code that only this problem needs. The rest is in `stowline.routing.vehicles`."""
