SELECT srsubid, srrelid, srsubstate FROM pg_catalog.pg_subscription_rel
