import { UsageError } from '../exit.js';

/** Durations are in milliseconds. */
export interface ServeFlags {
  readonly host?: string;
  readonly port: number;
  readonly metricsPort: number;
  readonly tlsCert?: string;
  readonly tlsKey?: string;
  readonly kubeconfig?: string;
  readonly policy?: readonly string[];
  readonly crd?: readonly string[];
  readonly namespace?: string;
  readonly replica?: string;
  readonly lease: string;
  readonly advertiseAddress?: string;
  readonly sharedCertificate?: boolean;
  readonly certSecret?: string;
  readonly service?: string;
  readonly webhookConfig?: string;
  readonly certLifetime: number;
  readonly historyMib: number;
  readonly maxReports: number;
  readonly watchAdmissionConfigs?: boolean;
  readonly shutdownDelay: number;
  readonly logLevel: string;
}

/** A renewal starts in the last third, and takes a few seconds. */
const MIN_CERT_LIFETIME_MS = 10_000;

function secretMistake(flags: ServeFlags, hasCluster: boolean): string | undefined {
  if (flags.tlsCert) return '--cert-secret and --tls-cert exclude each other';
  if (!hasCluster) return '--cert-secret needs a cluster: pass --kubeconfig';
  if (!flags.service) return '--cert-secret needs --service';
  if (flags.certLifetime < MIN_CERT_LIFETIME_MS) return '--cert-lifetime must be at least 10s';
  if (/^(?:mutating|validating)webhookconfigurations\/[^/]+$/.test(flags.webhookConfig ?? '')) return undefined;
  return '--cert-secret needs --webhook-config, as mutatingwebhookconfigurations/NAME or validatingwebhookconfigurations/NAME';
}

export function assertConsistent(flags: ServeFlags, hasCluster: boolean): void {
  if (Boolean(flags.tlsCert) !== Boolean(flags.tlsKey)) throw new UsageError('--tls-cert and --tls-key go together');
  const mistake = flags.certSecret && secretMistake(flags, hasCluster);
  if (mistake) throw new UsageError(mistake);
}
