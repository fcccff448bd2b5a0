# Cleans a contact list. Rows that can't be used go to a file, with the reason beside them.
version: 1
mappings:
  m_contacts:
    sources:
      contacts:
        file: contacts.csv
    steps:
      cleaned:
        from: contacts
        expression:
          name: INITCAP(LTRIM(RTRIM(name)))
          email: IIF(REG_MATCH(email, '[^@ ]+@[^@ ]+'), LOWER(email), ERROR('not an address'))
          joined: { value: joined, type: date }
        reject_link:
          add: [error-code, error-text]
      unique:
        from: cleaned
        sort: { by: email, distinct: true }
    targets:
      good: { from: unique, file: clean.csv }
      refused: { from: cleaned.rejects, file: refused.csv }
