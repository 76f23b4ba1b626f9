// A credential that a program hands out, kept for as long as it is good.

export interface Credential {
  readonly token?: string;
  readonly cert?: string;
  readonly key?: string;
  /** In milliseconds since the epoch. Without it, the credential lasts until it is refused. */
  readonly expiresAt?: number;
}

/** A login that fails, or whose credential is no good, isn't tried again for every watch that retries. */
const REST_MS = 1000;

export class Login {
  private latest: Promise<Credential> | undefined;
  private held: Credential | undefined;
  private settledAt = 0;
  private expiresAt = 0;

  constructor(private readonly obtain: () => Promise<Credential>) {}

  /** Callers that come while a login is under way share it. */
  credential(): Promise<Credential> {
    if (this.latest && Date.now() < Math.max(this.expiresAt, this.settledAt + REST_MS)) return this.latest;
    this.settledAt = Infinity;
    this.latest = this.obtain()
      .then((credential) => {
        this.expiresAt = credential.expiresAt ?? Infinity;
        return (this.held = credential);
      })
      .finally(() => (this.settledAt = Date.now()));
    return this.latest;
  }

  refused(credential: Credential): void {
    if (credential === this.held) this.expiresAt = 0;
  }
}
