CREATE OR REPLACE FUNCTION `my-proj.d.javascript`(x INT64)
RETURNS STRING
NOT DETERMINISTIC
LANGUAGE js
OPTIONS (
    library = ["gs://b/lib.js"]
)
AS r'''
  return "\d" + '"""';  
''';
