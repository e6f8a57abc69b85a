"""The routes and the page of the yard that `stowline serve --yard` keeps."""
