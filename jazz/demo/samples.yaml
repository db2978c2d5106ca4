# What the demo starts with. Turns alternate between the person and Jazz.
projects:
  renewals:
    name: Spring renewals
    description: Customers whose contracts end between March and May. Keep the tone warm and brief, and offer no discount above 10%.
  onboarding:
    name: New starter onboarding
    description: Plans and guides for people who join the support team.
    shared: true

conversations:
  - title: Renewal reminder email
    project: renewals
    turns:
      - Draft an email to a customer whose contract ends in April.
      - |-
        **Subject:** Your renewal in April

        Dear [name],

        Your plan with us runs until [date], and we would be glad to continue. Before then, could we find twenty minutes to go through what has worked this year, and what you need next?

        Reply with a time that suits you, and I will send an invitation.

        Kind regards,
        [your name]
      - Make it half as long.
      - |-
        Dear [name], your plan runs until [date]. Could we talk for twenty minutes next week about the year ahead? Tell me a time that suits you.
  - title: Agenda for a renewal call
    project: renewals
    turns:
      - How should I run a renewal call?
      - |-
        1. **Open with their year.** Ask what changed in their business.
        2. **Listen for risk:** a new budget holder, falling use, a complaint left open.
        3. **Agree the terms:** length, seats and start date.
        4. **Close with a date** for the signed order.

        For the customers who are due, open **Queries** and filter contracts by their end date.
  - title: First week in support
    project: onboarding
    turns:
      - Plan a new starter's first week.
      - |-
        | Day | Morning | Afternoon |
        |---|---|---|
        | Monday | Accounts, and meeting the team | A tour of the console |
        | Tuesday | Listen to calls | Read ten solved tickets |
        | Wednesday | Draft replies for review | Refunds and escalations |
        | Thursday | First tickets, in a pair | Go over them together |
        | Friday | First tickets alone | Plan the second week |

        Name one colleague as the person to ask, and keep their calendar light that week.
  - title: Days overdue in a spreadsheet
    turns:
      - Which formula gives an invoice's days overdue?
      - |-
        With the due date in column C and the payment date in column D:

        ```text
        =IF(D2="", MAX(0, TODAY() - C2), 0)
        ```

        It gives `0` for an invoice that is paid, or not yet due.
  - title: Closing notice in French
    archived: true
    turns:
      - Say in French that our café is closed on Monday 6 April, and opens at 8 on Tuesday.
      - |-
        > Notre café sera fermé le lundi 6 avril. Nous vous retrouverons avec plaisir dès mardi, à 8 h.

        Search ignores case and accents, so *cafe* finds this conversation.
  - scope: {label: Overdue invoices, subject_id: query-overdue-invoices, return_url: /console/host.html}
    applied: [1]
    turns:
      - Only show invoices that are more than 30 days late.
      - "Added a filter: days overdue is more than 30."
      - Would it help to put the largest first?
      - Yes, if you chase them in order. I can sort by amount, largest first.
  - title: Welcome to Jazz
    pinned: true
    turns:
      - What can you do?
      - |-
        I can draft, summarize and plan with you. Some things to try:

        - Ask a question, then **reload the page** while I answer. The answer carries on.
        - Start a conversation in a **project**, and I take its description as context.
        - In *New starter onboarding*, ask how many days of holiday you get. I look in its **handbook**.
        - Ask *After how many days do we retry a Visa that bounced?* I look in the **manual**, and link to its page.
        - **Drop a file** here, and ask about it.
        - **Search** for any part of a word, such as *renew*.
        - Open *Refining: Overdue invoices*. That history belongs to a query in the sample host, so it is kept here but continued there.

        These first conversations are samples. Change or delete them as you like.
