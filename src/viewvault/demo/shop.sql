CREATE SCHEMA raw OPTIONS (description = "Loaded every night from the shop's database");
CREATE SCHEMA sales OPTIONS (description = "Cleaned orders and daily figures", labels = [("team", "finance")]);
CREATE SCHEMA reports OPTIONS (description = "What the dashboards read");

CREATE TABLE raw.orders (
  order_id INT64 OPTIONS (description = "The shop's order number"),
  customer_id INT64, ordered_on DATE, amount NUMERIC, currency STRING, status STRING
);
INSERT INTO raw.orders VALUES
  (1, 10, DATE "2026-03-01", 120, "EUR", "paid"), (2, 11, DATE "2026-03-01", 80, "USD", "paid"),
  (3, 10, DATE "2026-03-02", 45, "EUR", "refunded"), (4, 12, DATE "2026-04-07", 300, "USD", "paid");
CREATE TABLE raw.customers (customer_id INT64, name STRING, country STRING);
INSERT INTO raw.customers VALUES (10, "Shop A", "DE"), (11, "Shop B", "US"), (12, "Shop C", "US");

CREATE FUNCTION sales.to_euro(amount NUMERIC, currency STRING) RETURNS NUMERIC
AS (case currency when 'USD' then amount*NUMERIC '0.9' else amount end)
OPTIONS (description = "Converts at the budget rate");

CREATE VIEW sales.paid_orders OPTIONS (description = "One row for each order that was paid") AS
select o.order_id, o.ordered_on, c.country, `acme-shop.sales.to_euro`(o.amount,o.currency) as euros from `acme-shop.raw.orders` o join `acme-shop.raw.customers` c using (customer_id)
-- Refunds are reported separately.
where o.status='paid';

CREATE VIEW sales.daily_orders OPTIONS (labels = [("tier", "gold")]) AS
select ordered_on, country, count(*) as orders, sum(euros) as revenue from `acme-shop.sales.paid_orders` group by ordered_on, country;

CREATE VIEW reports.monthly_revenue AS
with days as (select * from `acme-shop.sales.daily_orders`) select date_trunc(ordered_on, month) as month, country, sum(revenue) as revenue from days group by month, country;
