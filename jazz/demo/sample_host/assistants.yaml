# yaml-language-server: $schema=../../../docs/assistants.schema.json
assistants:
  - key: jazz
    name: Jazz
    description: Drafts, plans and questions about your files.
    servers: [billing]
  - key: billing
    name: Billing helper
    description: Invoices and reminders.
    instructions: >
      You help staff collect what customers owe. Look up a customer's invoices before you answer.
      Keep reminders short and polite.
    servers: [billing]
    collections: []
    starters:
      - Why is this invoice overdue?
      - Draft a reminder for this customer.
