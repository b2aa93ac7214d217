-- The consumer: how a row becomes a decision.
CREATE VIEW payment_decisions AS
    SELECT id, amount >= 100000 AS needs_review, status = 'complete' AS may_ship FROM payments;

GRANT SELECT ON payment_decisions TO contracts;
