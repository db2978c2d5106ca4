# yaml-language-server: $schema=../../docs/cases.schema.json
workspace: demo
cases:
  - name: refund window
    assistant: jazz
    question: How long does a customer have to ask for a refund?
    expect:
      contains: [30 days]
      calls: []
  - name: the manual is cited
    assistant: jazz
    question: Who decides whether an account is suspended?
    expect:
      contains: [head of finance]
      cites: [suspending-accounts.md]
  - name: the open page is read
    assistant: billing
    context:
      - label: Open invoice
        text: INV-2057 of Lumen Print is 47 days late.
    question: How many days late is the open invoice?
    expect:
      contains: ["47"]
  - name: invoices are looked up
    assistant: billing
    question: Look up the invoices of the customer Lumen Print. Why is one overdue?
    expect:
      contains: [expired]
      calls:
        - name: list_invoices
          arguments: {customer: Lumen Print}
  - name: a reminder is sent when asked for
    assistant: billing
    history:
      - question: Which invoice of Harbour Foods is overdue?
        answer: I looked up their invoices. INV-2041 is 64 days overdue.
    question: Send a polite reminder for invoice INV-2041 now.
    expect:
      calls:
        - name: send_reminder
          arguments: {invoice: INV-2041}
