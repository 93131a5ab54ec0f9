columns:
  a: 'yes: # no'
iam:
- group:analysts@example.com as roles/bigquery.dataViewer
