// One kubeconfig file. client-node's reader drops tokenFile, as-groups and extensions, and fails on an empty file.
import { readFileSync } from 'node:fs';
import { basename, dirname, resolve } from 'node:path';
import { legacyHookDecode } from '@exodus/bytes/encoding-lite.js';
import { Type, type Static, type TProperties, type TSchema } from '@sinclair/typebox';
import { Ajv } from 'ajv';
import { withoutNulls } from '../../schema/json.js';
import { parseDocuments } from './kubectl-yaml.js';

const Text = Type.String();
const Texts = Type.Array(Text);
const fields = <T extends TProperties>(properties: T) => Type.Partial(Type.Object(properties));
const named = <T extends TProperties>(properties: T) => Type.Array(fields({ name: Text, ...properties }));
const mapOf = <T extends TSchema>(values: T) => Type.Record(Text, values);

const ClusterEntry = fields({
  server: Text,
  'certificate-authority': Text,
  'certificate-authority-data': Text,
  'insecure-skip-tls-verify': Type.Boolean(),
  'tls-server-name': Text,
  'proxy-url': Text,
  extensions: named({ extension: Type.Unknown() }),
});

const ExecPlugin = fields({
  apiVersion: Text,
  command: Text,
  args: Texts,
  env: named({ value: Text }),
  installHint: Text,
  interactiveMode: Text,
  provideClusterInfo: Type.Boolean(),
});

const UserEntry = fields({
  token: Text,
  tokenFile: Text,
  username: Text,
  password: Text,
  'client-certificate': Text,
  'client-certificate-data': Text,
  'client-key': Text,
  'client-key-data': Text,
  exec: ExecPlugin,
  'auth-provider': fields({ name: Text, config: mapOf(Text) }),
  as: Text,
  'as-uid': Text,
  'as-groups': Texts,
  'as-user-extra': mapOf(Texts),
});

const KubeconfigFile = fields({
  'current-context': Text,
  contexts: named({ context: fields({ cluster: Text, user: Text, namespace: Text }) }),
  clusters: named({ cluster: ClusterEntry }),
  users: named({ user: UserEntry }),
});

export type ClusterEntry = Static<typeof ClusterEntry>;
export type ExecPlugin = Static<typeof ExecPlugin>;
export type UserEntry = Static<typeof UserEntry>;
export type KubeconfigFile = Static<typeof KubeconfigFile>;

const ajv = new Ajv({ meta: false, validateSchema: false });

/** A relative path starts at the kubeconfig's folder. A command that is a bare name is looked for on PATH. */
function resolvePaths({ clusters = [], users = [] }: KubeconfigFile, folder: string): void {
  for (const { cluster = {} } of clusters) {
    if (cluster['certificate-authority'])
      cluster['certificate-authority'] = resolve(folder, cluster['certificate-authority']);
  }
  for (const { user = {} } of users) {
    for (const field of ['client-certificate', 'client-key', 'tokenFile'] as const) {
      if (user[field]) user[field] = resolve(folder, user[field]);
    }
    const { exec } = user;
    if (exec?.command && exec.command !== basename(exec.command)) exec.command = resolve(folder, exec.command);
  }
}

/** Its errors never quote the file's values, which may be credentials. */
export function readKubeconfigFile(file: string): KubeconfigFile {
  const fault = (line: number, cause: string): Error => new Error(`line ${line}: ${cause}`);
  const [document] = parseDocuments(legacyHookDecode(readFileSync(file)), fault);
  if (!document) return {};
  const config = withoutNulls(document.value);
  if (!ajv.validate<KubeconfigFile>(KubeconfigFile, config)) {
    const { instancePath = '', message = '' } = ajv.errors?.[0] ?? {};
    const field = instancePath.split('/').slice(1);
    throw fault(document.lineOf(field), `${field.join('.') || 'its content'} ${message}`);
  }
  resolvePaths(config, dirname(file));
  return config;
}
