// The kinds that a cluster can be watched for, and the names that kubectl knows them by.
import { kindNameOf, type KindName } from '../../schema/shape.js';
import type { Cluster } from '../connection/client.js';
import { Pool } from '../timing.js';

export interface ApiResource extends KindName {
  /** Such as `apis/apps/v1`. */
  readonly groupVersionPath: string;
  readonly plural: string;
  readonly namespaced: boolean;
  /** In lower case. */
  readonly names: readonly string[];
  readonly categories: readonly string[];
}

interface GroupList {
  readonly groups: { preferredVersion: { groupVersion: string }; versions: { groupVersion: string }[] }[];
}

interface ResourceList {
  readonly resources: {
    name: string;
    singularName: string;
    kind: string;
    namespaced: boolean;
    verbs?: string[];
    shortNames?: string[];
    categories?: string[];
  }[];
}

const CONCURRENT_REQUESTS = 8;

export const qualifiedPlural = ({ plural, group }: ApiResource): string => (group ? `${plural}.${group}` : plural);

async function resourcesOf(cluster: Cluster, groupVersion: string, signal: AbortSignal): Promise<ApiResource[]> {
  const groupVersionPath = `${groupVersion.includes('/') ? 'apis' : 'api'}/${groupVersion}`;
  const { resources } = await cluster.get<ResourceList>(`/${groupVersionPath}`, signal);
  return resources
    .filter(({ name, verbs }) => !name.includes('/') && verbs?.includes('watch'))
    .map(({ name, singularName, kind, namespaced, shortNames = [], categories = [] }) => ({
      ...kindNameOf(groupVersion, kind),
      groupVersionPath,
      plural: name,
      namespaced,
      names: [name, singularName, kind.toLowerCase(), ...shortNames],
      categories,
    }));
}

/** Each resource once, in its preferred version. `unavailable` are the group versions that didn't answer. */
export async function discover(cluster: Cluster, signal: AbortSignal, onlyGroup?: string) {
  const { groups } = await cluster.get<GroupList>('/apis', signal);
  const inGroups = groups.flatMap(({ preferredVersion, versions }) => [preferredVersion, ...versions]);
  const groupVersions = new Set(['v1', ...inGroups.map(({ groupVersion }) => groupVersion)]);
  const pool = new Pool(CONCURRENT_REQUESTS);
  const unavailable: string[] = [];
  const wanted = [...groupVersions].filter((name) => !onlyGroup || name.startsWith(`${onlyGroup}/`));
  const read = async (groupVersion: string): Promise<ApiResource[]> => {
    try {
      return await pool.run(() => resourcesOf(cluster, groupVersion, signal));
    } catch {
      unavailable.push(groupVersion);
      return [];
    }
  };
  const lists = await Promise.all(wanted.map(read));
  const byName = new Map<string, ApiResource>();
  for (const resource of lists.flat()) {
    const name = qualifiedPlural(resource);
    if (!byName.has(name)) byName.set(name, resource);
  }
  return { resources: [...byName.values()], unavailable };
}

/** What a word such as `deploy`, `Deployment`, `deployments.apps` or the category `all` stands for. */
export function resourcesNamed(word: string, resources: readonly ApiResource[]): ApiResource[] {
  const [name = '', ...rest] = word.toLowerCase().split('.');
  const qualifier = rest.join('.');
  const isInGroup = ({ group, version }: ApiResource): boolean =>
    !qualifier || [group, `${version}.${group}`].some((full) => `${full}.`.startsWith(`${qualifier}.`));
  const match = resources.find((resource) => resource.names.includes(name) && isInGroup(resource));
  return match ? [match] : resources.filter(({ categories }) => categories.includes(word));
}
