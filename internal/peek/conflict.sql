-- For each change: its number, its key, its new and old row, the subscriber's row
-- that it is for, and the subscriber's rows that conflict with its key.
SELECT u.n, CASE WHEN s.covered AND {keyed} THEN ROW({new key})::text END, {new row}, {old row},
       CASE WHEN u.operation IN ('update', 'delete') THEN {found} END, c.holders
FROM ROWS FROM ({arrays}) WITH ORDINALITY u ({inputs}, operation, n)
LEFT JOIN LATERAL (
    SELECT {keys}, true FROM (SELECT {filled} FROM (SELECT {sent}) sent) filled
    WHERE u.operation IN ('insert', 'update') AND ({covered}) AND ({routed})
) s ({names}, covered) ON true
CROSS JOIN LATERAL (
    SELECT ARRAY(
        SELECT h.row FROM (SELECT {keys}, {own row} FROM {table} WHERE {covered}) h ({names}, row)
        WHERE s.covered AND {matches} LIMIT 20)
    OFFSET 0
) c (holders)
ORDER BY u.n
