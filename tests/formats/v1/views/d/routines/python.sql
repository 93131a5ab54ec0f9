CREATE OR REPLACE FUNCTION `my-proj.d.python`(x INT64)
RETURNS INT64
LANGUAGE python
WITH CONNECTION `my-proj.us.link`
OPTIONS (
    runtime_version = "python-3.11",
    entry_point = "f",
    packages = ["pandas>=2"],
    container_cpu = 0.33,
    container_memory = "1Gi",
    max_batching_rows = 10
)
AS "def f(x):\r\n  return x";
