"""SQL that says whether the tables behind a query are fresh."""
