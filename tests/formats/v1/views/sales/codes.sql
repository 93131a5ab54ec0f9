CREATE OR REPLACE VIEW `my-proj.sales.codes` AS
SELECT code
FROM `example.com:other.ref.codes`;
