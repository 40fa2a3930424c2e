"""The use cases. Each module holds the requests for one of them."""
