import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, join } from 'node:path';
import type { KubeConfig } from '@kubernetes/client-node';
import { messageOf } from '../report/text.js';

export class ConnectionError extends Error {}

export interface ConnectOptions {
  readonly kubeconfig?: string;
  readonly context?: string;
  /** Use the pod's service account, whatever files there are. */
  readonly inPod?: boolean;
}

export const isInPod = (): boolean =>
  Boolean(process.env.KUBERNETES_SERVICE_HOST) && existsSync('/var/run/secrets/kubernetes.io/serviceaccount/token');

function filesFor({ kubeconfig, inPod }: ConnectOptions): string[] {
  if (kubeconfig) return [kubeconfig];
  const listed = process.env.KUBECONFIG?.split(delimiter).filter(Boolean) ?? [];
  return inPod ? [] : (listed.length > 0 ? listed : [join(homedir(), '.kube', 'config')]).filter(existsSync);
}

function load(config: KubeConfig, file: string): KubeConfig {
  try {
    config.loadFromFile(file, { onInvalidEntry: 'filter' });
    return config;
  } catch (error) {
    // The rest of a YAML error quotes the file, credentials included.
    throw new ConnectionError(`cannot read the kubeconfig ${file}: ${messageOf(error).split('\n')[0] ?? ''}`);
  }
}

/** Finds and merges kubeconfig files as kubectl does: the first to define something wins. */
export function loadKubeconfig(create: () => KubeConfig, options: ConnectOptions): KubeConfig {
  const parts = filesFor(options).map((file) => load(create(), file));
  const config = create();
  if (parts.length > 0) {
    config.loadFromOptions({
      clusters: parts.flatMap((part) => part.clusters),
      users: parts.flatMap((part) => part.users),
      contexts: parts.flatMap((part) => part.contexts),
      currentContext: options.context ?? parts.find((part) => part.currentContext)?.currentContext,
    });
  } else if (isInPod()) {
    config.loadFromCluster();
  } else {
    throw new ConnectionError('no kubeconfig was found: set KUBECONFIG, or pass --kubeconfig');
  }
  if (!config.currentContext) throw new ConnectionError('the kubeconfig has no current context: pass --context');
  if (!config.getCurrentCluster()) {
    throw new ConnectionError(`the kubeconfig has no context "${config.currentContext}" with a cluster`);
  }
  return config;
}
