# Waits for a delivery, loads it, and mails the rejects to those who can correct them.
# Without a mail server, the mail goes to the home's Outbox.
version: 1
folder: Sales
params:
  DataOwners: data@example.com
  MostRejects: 10
  $PMFailureEmailUser: ops@example.com
connections:
  dw: sqlite:dw.db

mappings:
  m_orders:
    sources:
      orders:
        file: $$Delivery
        columns: { order_id: integer, price: "decimal(10,2)", quantity: integer, placed: date }
    steps:
      priced: { from: orders, expression: { total: price * quantity } }
    targets:
      fact:
        from: priced
        connection: dw
        table: orders
        create: true
        columns: order_id integer primary key, customer text, total decimal(12,2), placed date
        mode: upsert

workflows:
  wf_nightly:
    suspend_on_error: true
    suspension_email:
      to: $PMFailureEmailUser
      subject: "%w is suspended"
      text: "$PMLastError\n\nMend that, and then: rowkeep resume $PMWorkflowRunId"
    tasks:
      # It stands in for the system that sends the file.
      deliver:
        command: cp delivery.csv "$PMSourceFileDir/orders-$PMWorkflowRunId.csv"
      arrived:
        wait_for_file: $PMSourceFileDir/orders-*.csv
        timeout: 2h
      s_orders:
        after: arrived
        session: m_orders
        assign_before: { Delivery: $arrived.File }
        on_success_command: mv $arrived.File "$PMStorageDir"
      dirty:
        after: s_orders
        decision: $s_orders.RejectedRows > 0
      tell:
        after: { dirty: $dirty.Condition = TRUE }
        email:
          to: $$DataOwners
          subject: "%r orders need a look"
          text: "%l orders are in. Please correct the marked cells, and send the workbook back. %a<rejects>"
      too_dirty:
        after: { s_orders: $s_orders.RejectedRows > $$MostRejects }
        control: fail-workflow
