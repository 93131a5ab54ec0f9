CREATE OR REPLACE PROCEDURE `my-proj.d.procedure`(INOUT x INT64, out INT64)
OPTIONS (
    strict_mode = FALSE
)
BEGIN
    BEGIN TRANSACTION;
    IF x > 0 THEN
        BEGIN
            SET x = CASE WHEN t.end THEN 1 END;
        END;
    END IF;
    CASE x
    WHEN 1 THEN
        SELECT 1;
    END CASE;
    COMMIT;
END;
