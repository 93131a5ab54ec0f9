CREATE OR REPLACE FUNCTION `my-proj.d.remote`(x INT64)
RETURNS INT64
REMOTE WITH CONNECTION `my-proj.us.link`
OPTIONS (
    endpoint = "https://example.com/f",
    user_defined_context = [("a.b", "c")],
    max_batching_rows = 5
);
