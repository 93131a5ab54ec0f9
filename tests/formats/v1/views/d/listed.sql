CREATE OR REPLACE VIEW `my-proj.d.listed` (
    a OPTIONS (description = "yes: # no"),
    b
) AS
SELECT
    1,
    2;
