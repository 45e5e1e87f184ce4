server:
  # The server does not advertise logging.
  - logging-set-level
  - tools-call-with-logging
  # The server does not advertise resources.subscribe, which needs a session.
  - resources-subscribe
  - resources-unsubscribe
  # Progress is optional, and its events need a stream. Every answer is JSON.
  - tools-call-with-progress
  # A request to the client needs a stream, and a session to match its answer.
  - tools-call-sampling
  - tools-call-elicitation
