-- The words that an enum, or a check of the form `in (...)`, allows in the column `a`.
array(select enumlabel::text from pg_catalog.pg_enum where enumtypid = a.atttypid
      union all
      select replace(word[1], '''''', '''')
        from pg_catalog.pg_constraint c, pg_get_constraintdef(c.oid) clause,
             regexp_matches(clause, '''((?:[^'']|'''')*)''', 'g') word
       where conrelid = a.attrelid and contype = 'c' and conkey = array[a.attnum]
         and clause ~ '^CHECK [(]+("[^"]+"|[a-z0-9_]+)([)]::text)? = ANY [(]+ARRAY[[][^]]+[]][][):a-z]+$')
