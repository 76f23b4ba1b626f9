// Audit logs: a real API server's, made-up ones, and the forms in which clouds export them.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { accountOf, urlOf } from './api-client.js';
import { deadband, fileWith } from './deadband.js';
import { scratch, until } from './processes.js';

/** `rules` are an audit policy's. `lines(admin)` gives the log, up to the last request that has been answered. */
export function auditing(rules) {
  const file = join(scratch(), 'audit.log');
  const policy = { apiVersion: 'audit.k8s.io/v1', kind: 'Policy', rules };
  let marks = 0;
  return {
    apiServerFlags: { 'audit-log-path': file, 'audit-policy-file': fileWith(policy), 'audit-log-maxsize': 1000 },
    async lines(admin) {
      const mark = `/api/v1/namespaces/mark-${++marks}"`;
      await admin.send('GET', mark.slice(0, -1));
      const text = await until('the log to be written', () => {
        const written = readFileSync(file, 'utf8');
        return written.includes(`"stage":"ResponseComplete","requestURI":"${mark}`) && written;
      });
      return text.split('\n').slice(0, -1);
    },
  };
}

export const linesOf = (records) =>
  records.map((record) => `${typeof record === 'string' ? record : JSON.stringify(record)}\n`).join('');

/** Runs `audit -o json` on a file's content, or on records that each get a line. */
export async function audited(log, ...args) {
  const file = fileWith(Array.isArray(log) ? linesOf(log) : log, 'audit.log');
  const { code, stdout, stderr } = await deadband(['audit', file, '-o', 'json', ...args]);
  if (code !== 0) throw new Error(`audit exited with ${code}: ${stderr}`);
  return JSON.parse(stdout);
}

export const NIGHT = Date.parse('2026-03-01T22:00:00Z');

let events = 0;

/** A successful PATCH at RequestResponse, `seconds` into the night, whose response is `object`. */
export function eventOf(writer, object, seconds, { subresource, ...more } = {}) {
  const [apiVersion, apiGroup] = object.apiVersion.split('/').reverse();
  const { namespace, name } = object.metadata;
  const time = new Date(NIGHT + 1000 * seconds).toISOString().replace('Z', '000Z');
  return {
    kind: 'Event',
    apiVersion: 'audit.k8s.io/v1',
    level: 'RequestResponse',
    auditID: `event-${++events}`,
    stage: 'ResponseComplete',
    requestURI: urlOf(object) + (subresource ? `/${subresource}` : ''),
    verb: 'patch',
    user: { username: accountOf(writer) },
    userAgent: `${writer}/v1.0.0 (linux/amd64)`,
    objectRef: { resource: urlOf(object).split('/').at(-2), namespace, name, apiGroup, apiVersion, subresource },
    responseStatus: { metadata: {}, code: 200 },
    responseObject: object,
    requestReceivedTimestamp: time,
    stageTimestamp: time,
    ...more,
  };
}

export const cloudWatchRecord = (event) => ({
  logStreamName: 'kube-apiserver-audit-0123',
  timestamp: Date.parse(event.stageTimestamp),
  message: JSON.stringify(event),
});

export const azureRecord = (event) => ({
  category: 'kube-audit',
  properties: { log: JSON.stringify(event), stream: 'stdout' },
  time: event.stageTimestamp,
});

/** `cell` gives a dynamic column its form. */
export const aksRow = (event, cell = JSON.stringify) => ({
  AuditId: event.auditID,
  Level: event.level,
  Stage: event.stage,
  Verb: event.verb,
  RequestUri: event.requestURI,
  UserAgent: event.userAgent,
  User: cell(event.impersonatedUser ?? event.user),
  ObjectRef: cell(event.objectRef),
  ResponseStatus: cell(event.responseStatus),
  ResponseObject: cell(event.responseObject) ?? 'None',
  StageReceivedTime: event.stageTimestamp,
});

const GRPC_ABORTED = 10;

export function cloudLoggingEntry(event) {
  const { apiGroup = 'core', apiVersion, namespace, resource, name, subresource } = event.objectRef;
  const path = (...steps) => steps.filter(Boolean).join('/');
  const typed = (object) => object && { '@type': `${apiGroup}/${apiVersion}.${object.kind}`, ...object };
  return {
    insertId: event.auditID,
    logName: 'projects/shop/logs/cloudaudit.googleapis.com%2Factivity',
    operation: { first: true, last: true, producer: 'k8s.io' },
    protoPayload: {
      authenticationInfo: { principalEmail: (event.impersonatedUser ?? event.user).username },
      methodName: path('io.k8s', apiGroup, apiVersion, resource, subresource, event.verb).replaceAll('/', '.'),
      request: typed(event.requestObject),
      requestMetadata: { callerSuppliedUserAgent: event.userAgent },
      resourceName: path(apiGroup, apiVersion, namespace && `namespaces/${namespace}`, resource, name, subresource),
      response: typed(event.responseObject),
      serviceName: 'k8s.io',
      status: event.responseStatus.code < 300 ? {} : { code: GRPC_ABORTED },
    },
    timestamp: event.stageTimestamp,
  };
}

/** A request at Metadata that arrives `seconds` into the night. `about` is its objectRef, or a path that is no resource. */
export function requestOf(client, [verb, about], seconds, { ms = 2, code = 200, query = '', ...more } = {}) {
  const timeAt = (offset) => new Date(NIGHT + 1000 * seconds + offset).toISOString();
  const isPath = typeof about === 'string';
  return {
    kind: 'Event',
    apiVersion: 'audit.k8s.io/v1',
    level: 'Metadata',
    auditID: `event-${++events}`,
    stage: 'ResponseComplete',
    requestURI: (isPath ? about : `/api/v1/${about.resource}`) + query,
    verb,
    user: { username: accountOf(client) },
    sourceIPs: ['10.0.0.1'],
    userAgent: `${client}/v1.0.0 (linux/amd64)`,
    objectRef: isPath ? undefined : { apiVersion: 'v1', ...about },
    responseStatus: { metadata: {}, code },
    requestReceivedTimestamp: timeAt(0),
    stageTimestamp: timeAt(ms),
    ...more,
  };
}
