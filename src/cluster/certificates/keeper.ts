// Keeps the certificate Secret, the webhook's caBundle and the served certificate in step.
// Every replica runs this. If two write at once, the API server refuses one with a conflict.
import type { X509Certificate } from 'node:crypto';
import { Backoff } from '../backoff.js';
import { hasStatus, type Resource } from '../connection/client.js';
import { Informer } from '../informers/informer.js';
import type { Link } from '../link.js';
import { repeat } from '../timing.js';
import * as pem from './pem.js';
import { nextSecret, servingPair, type SecretData } from './renewal.js';

interface KeeperOptions {
  readonly namespace: string;
  readonly secret: string;
  readonly service: string;
  /** Such as `mutatingwebhookconfigurations/NAME`. */
  readonly webhookConfiguration: string;
  readonly lifetimeMs: number;
}

interface Secret extends Resource {
  readonly data?: Record<string, string>;
}

interface WebhookConfiguration extends Resource {
  readonly webhooks?: { readonly clientConfig: { readonly caBundle?: string } }[];
}

const TICK_MS = 500;

/** How long API servers get to notice a new caBundle. */
const PROPAGATION_MS = 2000;

const encode = (text: string): string => Buffer.from(text).toString('base64');

function dataOf(secret: Secret | undefined): SecretData {
  const read = (key: string): string => Buffer.from(secret?.data?.[key] ?? '', 'base64').toString();
  return { 'ca.crt': read('ca.crt'), 'ca.key': read('ca.key'), 'tls.crt': read('tls.crt'), 'tls.key': read('tls.key') };
}

export class CertificateKeeper {
  private readonly secretsPath: string;
  private readonly configurationPath: string;
  private readonly secrets: Informer<Secret>;
  private readonly configurations: Informer<WebhookConfiguration>;
  private published: { bundle: string; since: number } | undefined;
  private served: { cert: string; authorities: X509Certificate[] } | undefined;

  constructor(
    private readonly link: Link,
    private readonly options: KeeperOptions,
    private readonly serve: (pair: pem.KeyPair) => void,
  ) {
    const [resource = '', name = ''] = options.webhookConfiguration.split('/');
    const collection = `/apis/admissionregistration.k8s.io/v1/${resource}`;
    // RBAC grants these by name, which a list or watch gives as a field selector.
    const named = (path: string, only: string) => ({
      task: 'certificate',
      path,
      fieldSelector: `metadata.name=${only}`,
    });
    this.secretsPath = `/api/v1/namespaces/${options.namespace}/secrets`;
    this.configurationPath = `${collection}/${name}`;
    this.secrets = new Informer(named(this.secretsPath, options.secret));
    this.configurations = new Informer(named(collection, name));
  }

  start(): void {
    const { signal, onError } = this.link;
    this.secrets.start(this.link);
    this.configurations.start(this.link);
    const backoff = new Backoff();
    void repeat(TICK_MS, signal, async () => {
      try {
        if (this.secrets.synced) await this.reconcile();
        backoff.succeeded();
      } catch (error) {
        if (hasStatus(error, 409)) return;
        onError('certificate', error);
        backoff.failed(error);
        await backoff.wait(signal);
      }
    });
  }

  private async reconcile(): Promise<void> {
    const { service, namespace, lifetimeMs } = this.options;
    const [secret] = this.secrets.all();
    const data = dataOf(secret);
    const hosts = [`${service}.${namespace}.svc`];
    const published = this.publishedAuthorities();
    const inUse = this.served?.authorities ?? [];
    const next = await nextSecret(data, { hosts, lifetimeMs, now: Date.now(), published, inUse });
    if (next) {
      await this.store(secret, next);
    } else {
      this.adopt(data, published);
      await this.publish(data['ca.crt']);
    }
  }

  private publishedAuthorities(): X509Certificate[] {
    const { published } = this;
    return published && performance.now() - published.since >= PROPAGATION_MS
      ? pem.certificatesIn(published.bundle)
      : [];
  }

  private async store(secret: Secret | undefined, next: SecretData): Promise<void> {
    const { secret: name, namespace } = this.options;
    const data = Object.fromEntries(Object.entries(next).map(([key, value]) => [key, encode(value)]));
    if (secret) {
      await this.link.cluster.replace(`${this.secretsPath}/${name}`, { ...secret, data: { ...secret.data, ...data } });
    } else {
      const metadata = { name, namespace, labels: { 'app.kubernetes.io/managed-by': 'deadband' } };
      await this.link.cluster.create(this.secretsPath, { metadata, type: 'kubernetes.io/tls', data });
    }
  }

  /**
   * Starts to serve the Secret's certificate.
   * One that is being served is replaced only once the API server trusts the new one.
   */
  private adopt(data: SecretData, published: readonly X509Certificate[]): void {
    const pair = servingPair(data);
    const certificate = pair.cert === this.served?.cert ? undefined : pem.certificateOf(pair);
    if (!certificate || (this.served && !pem.isSignedBy(certificate, published))) return;
    const authorities = pem.certificatesIn(data['ca.crt']).filter((issuer) => pem.isSignedBy(certificate, [issuer]));
    this.serve(pair);
    this.served = { cert: pair.cert, authorities };
  }

  private async publish(bundle: string): Promise<void> {
    const [configuration] = this.configurations.all();
    const caBundle = encode(bundle);
    const outdated = (configuration?.webhooks ?? []).flatMap(({ clientConfig }, index) =>
      clientConfig.caBundle === caBundle
        ? []
        : [{ op: 'add', path: `/webhooks/${index}/clientConfig/caBundle`, value: caBundle }],
    );
    if (outdated.length === 0) {
      if (this.configurations.synced && this.published?.bundle !== bundle)
        this.published = { bundle, since: performance.now() };
      return;
    }
    // Read the Secret again first. With a stale copy, this replica would put an old bundle back, and fight the others.
    const current = await this.link.cluster.get<Secret>(`${this.secretsPath}/${this.options.secret}`);
    if (dataOf(current)['ca.crt'] !== bundle) return;
    const precondition = {
      op: 'replace',
      path: '/metadata/resourceVersion',
      value: configuration?.metadata.resourceVersion,
    };
    await this.link.cluster.patch(this.configurationPath, 'json', [precondition, ...outdated]);
  }
}
