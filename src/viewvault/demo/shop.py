"""The demo's warehouse, and what people do to it in the console."""

from importlib.resources import files
from typing import Any

from viewvault.services.bigquery import BigQuery

PROJECT = "acme-shop"


def create(bigquery: BigQuery) -> None:
    for statement in (files(__package__) / "shop.sql").read_text().split(";\n"):
        if statement.strip():
            bigquery.query(statement.strip(), None)
    view = bigquery.call("tables.get", "sales", "daily_orders")
    view["schema"]["fields"][-1]["description"] = "In euros, before tax"
    bigquery.call("tables.patch", "sales", "daily_orders", body={"schema": view["schema"]})


def drop_views(bigquery: BigQuery) -> None:
    for dataset in "reports", "sales":
        for view in bigquery.listing("tables", dataset):
            bigquery.call("tables.delete", dataset, view)


def monthly_revenue(bigquery: BigQuery) -> list[tuple[Any, ...]]:
    sql = "SELECT month, country, revenue FROM reports.monthly_revenue ORDER BY month, country"
    return bigquery.query(sql, None)


def count_pending_orders(bigquery: BigQuery) -> None:
    view = bigquery.call("tables.get", "sales", "paid_orders")["view"]
    view["query"] = view["query"].replace("='paid'", " in ('paid','pending')")
    bigquery.call("tables.patch", "sales", "paid_orders", body={"view": view})
