description: Only a query
labels:
  year: 0123
columns:
  id: no
