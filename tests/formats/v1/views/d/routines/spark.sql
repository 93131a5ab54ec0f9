CREATE OR REPLACE PROCEDURE `my-proj.d.spark`()
EXTERNAL SECURITY INVOKER
WITH CONNECTION `my-proj.us.link`
OPTIONS (
    engine = "SPARK",
    runtime_version = "2.1",
    properties = [("spark.executor.instances", "3")],
    jar_uris = ["gs://b/a.jar"]
)
LANGUAGE python
AS r"""print(1)""";
