// What the server and the page say to each other about signing in. It has types only.

export type SignInProblem =
  | 'no-session' // The request has no token, and no cookie that is still good.
  | 'token-refused' // The hub refuses the token that the viewer gave.
  | 'proxy-token-refused'; // The hub refuses the token in the request's header.

/** The body of every refusal. A 401 means that the viewer must sign in. */
export interface Refusal {
  readonly message: string;
  /** Of a 401. */
  readonly problem?: SignInProblem;
}

/** From the headers `X-Signed-In-By: proxy` and `X-Sign-Out-URL` of `GET api/live`, and of a 401. */
export interface ProxySession {
  readonly signOutUrl: string | undefined;
}

/**
 * The body of `POST api/session`, which signs in. `DELETE api/session` signs out. A link that ends in
 * `#token=...` has the page do the former, and a fragment reaches no server's log.
 */
export interface SignIn {
  readonly token: string;
}
