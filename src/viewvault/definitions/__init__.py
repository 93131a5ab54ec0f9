"""Views, routines and datasets: in files, in BigQuery, and between the two."""
