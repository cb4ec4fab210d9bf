slug: support-triage
title: Support triage
brief: |
  Sort each support message into a **category** and give it a **priority**. Answer in the form
  `category: billing; priority: high`.

  - The categories are billing, technical, account, shipping and general.
  - *High* is for money taken wrongly, lost data or goods, outages and lost access. *Low* is for questions
    and feedback. The rest is *medium*.

  This is the bundled example. Its messages are invented and model-labelled. `example-agent` is not a
  language model: it follows the rules that it finds in the skill, so editing the skill changes its answers.
dimensions:
  - id: category_accuracy
    label: Category accuracy
    type: binary
    scorer: {kind: exact, field: category}
  - id: priority_accuracy
    label: Priority accuracy
    type: ordinal
    scorer: {kind: exact, field: priority}
cases:
  - key: double-charge
    input: I was charged twice for the March plan. Please send one of the payments back.
    expected: "category: billing; priority: high"
    tags: [refunds]
  - key: old-refund
    input: You promised a refund three weeks ago and I have still not seen it.
    expected: "category: billing; priority: high"
    tags: [refunds]
  - key: invoice-copy
    input: Could you send me a copy of last month's invoice for our accountant?
    expected: "category: billing; priority: low"
    tags: [documents]
  - key: invoice-vat
    input: Our VAT number is missing from the invoice you sent today.
    expected: "category: billing; priority: medium"
    tags: [documents]
  - key: card-declined
    input: My card was declined at renewal, although it works everywhere else.
    expected: "category: billing; priority: medium"
    tags: [payments]
  - key: annual-price
    input: How much would we save by paying for the subscription once a year?
    expected: "category: billing; priority: low"
    tags: [questions]
  - key: receipt-address
    input: The receipt shows our old office address.
    expected: "category: billing; priority: medium"
    tags: [documents]
  - key: site-down
    input: The dashboard is down for our whole team and we have a launch at noon.
    expected: "category: technical; priority: high"
    tags: [outages]
  - key: export-error
    input: Exporting a report ends with error 502 about half of the time.
    expected: "category: technical; priority: medium"
    tags: [bugs]
  - key: app-crash
    input: The phone app crashes whenever I attach a photo.
    expected: "category: technical; priority: medium"
    tags: [bugs]
  - key: lost-data
    input: Yesterday's entries have disappeared after the sync.
    expected: "category: technical; priority: high"
    tags: [outages]
  - key: slow-search
    input: Search has been very slow since the last update.
    expected: "category: technical; priority: medium"
    tags: [bugs]
  - key: api-limits
    input: How many API requests can we make in a minute?
    expected: "category: technical; priority: low"
    tags: [questions]
  - key: locked-out
    input: I am locked out after too many attempts and payroll is due today.
    expected: "category: account; priority: high"
    tags: [access]
  - key: reset-mail
    input: The password reset mail never arrives.
    expected: "category: account; priority: medium"
    tags: [access]
  - key: strange-sign-in
    input: Someone signed in from a country I have never been to.
    expected: "category: account; priority: high"
    tags: [access]
  - key: change-email
    input: How do I change the email address on my profile?
    expected: "category: account; priority: low"
    tags: [questions]
  - key: download-archive
    input: How do I download an archive of my profile before I leave?
    expected: "category: account; priority: low"
    tags: [questions]
  - key: parcel-late
    input: My parcel was due on Monday and tracking has not moved since.
    expected: "category: shipping; priority: medium"
    tags: [delivery]
  - key: parcel-damaged
    input: The card reader arrived with a cracked screen.
    expected: "category: shipping; priority: medium"
    tags: [delivery]
  - key: ship-abroad
    input: Do you deliver to Iceland?
    expected: "category: shipping; priority: low"
    tags: [questions]
  - key: wrong-address
    input: The courier left our order at the wrong building and now it is gone.
    expected: "category: shipping; priority: high"
    tags: [delivery]
  - key: thanks
    input: No problem here, I just wanted to say that the new layout is lovely.
    expected: "category: general; priority: low"
    tags: [feedback]
  - key: press
    input: Who should I talk to about an interview for our podcast?
    expected: "category: general; priority: low"
    tags: [questions]
  - key: overcharged
    input: We were charged for twelve seats but only have eight.
    expected: "category: billing; priority: high"
    tags: [refunds]
    private: true
  - key: invoice-currency
    input: Could you issue the next invoice in euros?
    expected: "category: billing; priority: low"
    tags: [documents]
    private: true
  - key: all-down
    input: Everything is down and our customers cannot check out.
    expected: "category: technical; priority: high"
    tags: [outages]
    private: true
  - key: chart-blank
    input: The weekly chart stays blank in Firefox.
    expected: "category: technical; priority: medium"
    tags: [bugs]
    private: true
  - key: two-factor
    input: I lost the phone with my two-factor codes and am locked out.
    expected: "category: account; priority: high"
    tags: [access]
    private: true
  - key: parcel-missing-item
    input: The parcel came, but the charging cable was not in it.
    expected: "category: shipping; priority: medium"
    tags: [delivery]
    private: true
