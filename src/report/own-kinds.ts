// The kinds of deadband.dev, with the schemas that their CRDs are generated from.
import { Type } from '@sinclair/typebox';
import { SPEC_SCHEMA } from '../validation/schema.js';
import { CulpritReportBody } from './culprit-report.js';
import { LoopReportBody } from './loop-report.js';
import { PolicyStatus } from './policy-status.js';

const PolicyBody = Type.Object({ spec: SPEC_SCHEMA, status: PolicyStatus });

export const OWN_KINDS = {
  LoopPolicy: { plural: 'looppolicies', body: PolicyBody },
  ClusterLoopPolicy: { plural: 'clusterlooppolicies', body: PolicyBody },
  LoopReport: { plural: 'loopreports', body: LoopReportBody },
  CulpritReport: { plural: 'culpritreports', body: CulpritReportBody },
};

export type OwnKind = keyof typeof OWN_KINDS;
