// The webhook of `check`: it records each write, and never changes or refuses one.
import { isIPv6 } from 'node:net';
import { issueDisposable } from '../../cluster/certificates/issue.js';
import type { Cluster } from '../../cluster/connection/client.js';
import { Registration } from '../../cluster/registration/registration.js';
import { SchemaFeed } from '../../cluster/informers/schemas.js';
import { pause } from '../../cluster/timing.js';
import type { Doubt } from '../../engine/outcome.js';
import { PolicySet } from '../../policy/policy-set.js';
import type { PolicyResource } from '../../policy/spec.js';
import { Observations } from '../../report/suite/observations.js';
import { Survey } from '../../report/survey/survey.js';
import { counted } from '../../report/text.js';
import { ReportedValues, type ValueOptions } from '../../report/values.js';
import { WebhookServer, type Observer } from '../../server/webhook.js';
import { STAGES } from '../../sources/admission.js';
import { UsageError } from '../exit.js';
import { IgnoredWriters, REPORT_ONLY, SuiteReviewer } from './reviewer.js';

export interface ListenerOptions {
  readonly host: string;
  readonly port?: number;
  readonly url?: URL;
  readonly namespace?: string;
  readonly selector?: string;
  readonly secrets?: boolean;
}

/** A few updates may come between a new CRD and its schema. */
const EARLY_UPDATES = 10;

const CERTIFICATE_LIFETIME_MS = 30 * 24 * 3_600_000;

/** An API server takes a moment to learn of a new webhook. */
const PROBE = { forMs: 5000, everyMs: 100 };

export class Listener {
  readonly survey: Survey;
  readonly observations: Observations;
  /** How many updates could not be judged, by reason. */
  private readonly unjudged = new Map<string, number>();
  private readonly registration: Registration;
  private readonly schemas: SchemaFeed;
  private readonly ignored: IgnoredWriters;
  private readonly webhook: WebhookServer;
  private url = '';

  constructor(
    cluster: Cluster,
    policies: readonly PolicyResource[],
    private readonly signal: AbortSignal,
    options: ValueOptions & { readonly ignoreWriter?: readonly string[] },
  ) {
    const values = new ReportedValues(options);
    this.survey = new Survey({ values });
    this.observations = new Observations(values);
    this.ignored = new IgnoredWriters(options.ignoreWriter);
    this.registration = new Registration(cluster);
    // Errors are dropped here, because each update that lacks its schema is counted in `unjudged`.
    this.schemas = new SchemaFeed({ cluster, signal, onError: () => undefined });
    const policySet = new PolicySet([REPORT_ONLY, ...policies]);
    const reviewer = new SuiteReviewer(this.schemas.catalog, policySet, this.ignored, this.observations);
    const countUnjudged = (doubt: Doubt): void => {
      this.unjudged.set(doubt, (this.unjudged.get(doubt) ?? 0) + 1);
    };
    const observe: Observer = ({ write, outcome }) => {
      if (write?.dryRun) this.registration.hear(write);
      else if (outcome.doubt) countUnjudged(outcome.doubt);
      // Recorded as the mutating stage, so that the suggested policies suit an installed webhook, which can patch.
      else if (write) this.survey.record({ ...write, source: STAGES.mutate }, outcome, Date.now());
    };
    this.webhook = new WebhookServer(reviewer, observe, () => {
      countUnjudged('error');
    });
  }

  async start({
    host,
    url,
    port = url ? Number(url.port || 443) : 0,
    namespace,
    selector,
    secrets,
  }: ListenerOptions): Promise<void> {
    await this.schemas.refresh();
    this.schemas.start();
    const { ca, ...pair } = await issueDisposable(
      [url?.hostname.replace(/^\[|\]$/g, '') ?? host],
      CERTIFICATE_LIFETIME_MS,
    );
    this.webhook.useCertificate(pair);
    const bound = await this.webhook.listen(host, port);
    this.url = `${url?.href.replace(/\/$/, '') ?? `https://${isIPv6(host) ? `[${host}]` : host}:${bound}`}/validate`;
    await this.registration.create({ url: this.url, ca, namespace, selector, secrets });
  }

  /** Throws unless the API server calls this webhook. Without its calls, every run would pass. */
  async assertReached(): Promise<void> {
    const deadline = performance.now() + PROBE.forMs;
    while (!this.signal.aborted && !(await this.registration.isReached())) {
      if (performance.now() > deadline) {
        throw new UsageError(
          `the API server does not reach ${this.url}; set --host and --url to an address that it can`,
        );
      }
      await pause(PROBE.everyMs, this.signal);
    }
  }

  get notes(): string[] {
    const unjudged = [...this.unjudged].map(
      ([reason, count]) => `${counted(count, 'update')} could not be judged: ${reason}.`,
    );
    return [
      ...unjudged,
      ...this.ignored.notesOn(this.survey.writes),
      ...(this.survey.writes === 0 ? ['No write was judged. Is this the right cluster and namespace?'] : []),
    ];
  }

  /** Set if too many updates went unjudged for the run to pass. */
  get doubt(): string | undefined {
    const unjudged = [...this.unjudged.values()].reduce((sum, count) => sum + count, 0);
    return unjudged > Math.max(this.survey.writes, EARLY_UPDATES) ? 'most updates could not be judged' : undefined;
  }

  async stop(): Promise<void> {
    await this.registration.remove().finally(() => this.webhook.close());
  }
}
