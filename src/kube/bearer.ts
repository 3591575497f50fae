/** Anything but one visible word counts as no token: the hub could take it for an anonymous request. */
export function bearerToken(header: string | undefined): string | undefined {
  return /^Bearer +([!-~]+)$/i.exec(header ?? '')?.[1];
}
