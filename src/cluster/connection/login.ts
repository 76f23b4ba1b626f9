// Caches the credential from a login program until it expires or is refused.

export interface Credential {
  readonly token?: string;
  readonly cert?: string;
  readonly key?: string;
  /** In milliseconds since the epoch. Without it, the credential lasts until it is refused. */
  readonly expiresAt?: number;
}

/** The least time between logins. Without it, every watch that retries would run a failing login again. */
const MIN_INTERVAL_MS = 1000;

export class Login {
  private latest: Promise<Credential> | undefined;
  private current: Credential | undefined;
  private finishedAt = 0;
  private expiresAt = 0;

  constructor(private readonly obtain: () => Promise<Credential>) {}

  /** Callers that come while a login is under way share it. */
  credential(): Promise<Credential> {
    if (this.latest && Date.now() < Math.max(this.expiresAt, this.finishedAt + MIN_INTERVAL_MS)) return this.latest;
    this.finishedAt = Infinity;
    this.latest = this.obtain()
      .then((credential) => {
        this.expiresAt = credential.expiresAt ?? Infinity;
        this.current = credential;
        return credential;
      })
      .finally(() => {
        this.finishedAt = Date.now();
      });
    return this.latest;
  }

  refused(credential: Credential): void {
    if (credential === this.current) this.expiresAt = 0;
  }
}
