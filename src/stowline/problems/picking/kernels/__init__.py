"""The compiled code that measures routes, builds carts and improves them.

`records` defines the arrays and the terms, and is the place to start.
"""
