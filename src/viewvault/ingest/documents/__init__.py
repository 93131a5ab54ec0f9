"""JSON documents in a table whose schema grows to fit them."""
