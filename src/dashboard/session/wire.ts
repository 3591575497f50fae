// What the server and the page say to each other about signing in. It has types only.

/** The body of every refusal. A 401 means that the viewer must sign in. */
export interface Refusal {
  readonly message: string;
}

/**
 * The body of `POST api/session`, which signs in. `DELETE api/session` signs out. A link that ends in
 * `#token=...` has the page do the former, and a fragment reaches no server's log.
 */
export interface SignIn {
  readonly token: string;
}
