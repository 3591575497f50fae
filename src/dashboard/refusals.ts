/** An answer other than 200, whose message is for the viewer. */
export class Refused extends Error {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

export const REFUSED = {
  signedOut: new Refused(401, 'Sign in with a Kubernetes token.'),
  badToken: new Refused(401, 'The hub does not accept this token. It may have expired.'),
  noToken: new Refused(400, 'Give a Kubernetes token: one word, without spaces.'),
  longToken: new Refused(
    413,
    'This token is too long to keep in a cookie. Use a shorter one, such as one from "kubectl create token".',
  ),
  unreadable: new Refused(400, 'The request cannot be read.'),
  crossOrigin: new Refused(403, 'Only the dashboard itself may sign in and out.'),
  noReviews: new Refused(403, 'The hub does not let this token ask what it may read.'),
  noCell: new Refused(404, 'There is no such policy or cluster among those that you may read.'),
  noPage: new Refused(404, 'There is no such page.'),
  busy: new Refused(503, 'The dashboard has too many viewers at the moment. Try again shortly.'),
  noHub: new Refused(503, "The hub's API server did not answer. Try again shortly."),
  internal: new Refused(500, "Something went wrong. The operator's log has the cause."),
} as const;
