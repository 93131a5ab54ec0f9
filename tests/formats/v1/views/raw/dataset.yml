location: US
authorized_views:
- my-proj.d.plain
authorized_routines:
- my-proj.d.table_function
authorized_datasets:
- my-proj.d
