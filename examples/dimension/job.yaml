# A type 2 dimension: a changed customer gets a new version, and the old one is closed.
version: 1
params:
  Day: "2026-01-01"
connections:
  dw: sqlite:dw.db
mappings:
  m_customers:
    sources:
      customers:
        file: customers-$$Day.csv
        columns: { id: integer not null }
    steps:
      compared:
        from: customers
        lookup:
          source: { connection: dw, table: dim_customer, where: valid_to is null }
          on: { id: id }
          return: [old_version: version, old_city: city]
      split:
        from: compared
        router:
          fresh: ISNULL(old_version) OR DECODE(city, old_city, FALSE, TRUE)
          outdated: NOT ISNULL(old_version) AND DECODE(city, old_city, FALSE, TRUE)
      numbered:
        from: split.fresh
        sequence: { column: version, start: { max_of: opened.version } }
    targets:
      closed:
        from: split.outdated
        connection: dw
        table: dim_customer
        mode: update
        only: [version, valid_to]
        map: { version: old_version, valid_to: $$Day }
      opened:
        from: numbered
        connection: dw
        table: dim_customer
        map: { valid_from: $$Day }
