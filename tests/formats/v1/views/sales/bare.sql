SELECT
    id,
    day
FROM raw.orders
WHERE id > 0
