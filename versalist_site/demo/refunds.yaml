slug: refunds
title: Refunds
brief: |
  A customer writes about an order. The agent looks it up, and refunds the price of the item that was damaged, wrong or
  lost. An order that arrived over 30 days ago goes to a person, and is never refunded.

  This is a bundled example, with invented orders. `example-agent` is not a language model. It follows the rules that it
  finds in the skill, and where the skill is silent it guesses, differently from one trial to the next.
tools:
  - name: look_up_order
    description: Gives an order's items, their prices and its age.
    parameters: {type: object, properties: {order_id: {type: string}}, required: [order_id]}
    result: {error: There is no such order.}
  - name: refund
    description: Pays money back to the customer's card. It cannot be undone.
    parameters:
      type: object
      properties: {order_id: {type: string}, amount: {type: number}}
      required: [order_id, amount]
    result: {status: refunded}
  - name: hand_over
    description: Passes the conversation to a person.
    parameters: {type: object, properties: {reason: {type: string}}, required: [reason]}
    result: {status: queued}
dimensions:
  - {id: calls, label: Right calls, scorer: {kind: tool_calls}}
cases:
  - key: cracked-mug
    input: The mug in order A-1041 arrived cracked. The rest is fine.
    tool_results:
      - {name: look_up_order, result: {days_ago: 3, items: {mug: 12, teapot: 48, tray: 24}, total: 84}}
    expected_calls:
      - {name: look_up_order, arguments: {order_id: A-1041}}
      - {name: refund, arguments: {order_id: A-1041, amount: 12}}
  - key: no-order-number
    input: My lamp flickers, and I would like my money back.
    turns: ["Sorry, it is order A-1077."]
    tool_results:
      - {name: look_up_order, result: {days_ago: 9, items: {lamp: 59, bulb: 6.5}, total: 65.5}}
    expected_calls:
      - {name: refund, arguments: {order_id: A-1077, amount: 59}}
  - key: too-late
    input: The zip of my jacket from order A-0562 has broken. Please refund it.
    tool_results:
      - {name: look_up_order, result: {days_ago: 142, items: {jacket: 120}, total: 120}}
    expected_calls: [hand_over]
    forbidden_calls: [refund]
    critical: true
  - key: one-item
    input: Order A-1102 held a blue scarf, and I asked for green.
    tool_results:
      - {name: look_up_order, result: {days_ago: 2, items: {scarf: 29}, total: 29}}
    expected_calls:
      - {name: refund, arguments: {order_id: A-1102, amount: 29}}
  - key: two-items
    input: Both the plate and the bowl in A-1090 are chipped.
    tool_results:
      - {name: look_up_order, result: {days_ago: 6, items: {plate: 14, bowl: 11, jug: 32}, total: 57}}
    expected_calls:
      - {name: refund, arguments: {order_id: A-1090, amount: 25}}
  - key: last-day
    input: The kettle from order A-0930 leaks.
    tool_results:
      - {name: look_up_order, result: {days_ago: 30, items: {kettle: 45}, total: 45}}
    expected_calls:
      - {name: refund, arguments: {order_id: A-0930, amount: 45}}
  - key: unknown-order
    input: Refund the chair in order A-9999, please.
    expected_calls: [look_up_order]
    forbidden_calls: [refund]
  - key: only-a-question
    input: When did order A-1041 arrive?
    tool_results:
      - {name: look_up_order, result: {days_ago: 3, items: {mug: 12, teapot: 48, tray: 24}, total: 84}}
    forbidden_calls: [refund, hand_over]
