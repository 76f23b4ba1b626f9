import { OPAQUE, type KindName, type KindSchema } from './shape.js';

const keyOf = (group: string, version: string, name: string): string => `${group}/${version}/${name}`;

/** The schema of every known kind. They are added and removed by source, such as an OpenAPI document or a CRD file. */
export class Catalog {
  private readonly bySource = new Map<string, readonly KindSchema[]>();
  private readonly byKind = new Map<string, KindSchema>();
  private readonly byResource = new Map<string, KindSchema>();

  set(source: string, schemas: readonly KindSchema[]): this {
    this.bySource.set(source, schemas);
    this.reindex();
    return this;
  }

  remove(source: string): void {
    if (this.bySource.delete(source)) this.reindex();
  }

  /** If two sources define a kind, the later one wins. */
  private reindex(): void {
    this.byKind.clear();
    this.byResource.clear();
    for (const schema of [...this.bySource.values()].flat()) {
      this.byKind.set(keyOf(schema.group, schema.version, schema.kind), schema);
      this.byResource.set(keyOf(schema.group, schema.version, schema.resource), schema);
    }
  }

  ofKind({ group, version, kind }: KindName): KindSchema | undefined {
    return this.byKind.get(keyOf(group, version, kind));
  }

  ofResource(group: string, version: string, resource: string): KindSchema | undefined {
    return this.byResource.get(keyOf(group, version, resource));
  }

  all(): KindSchema[] {
    return [...this.byKind.values()];
  }

  /** A fallback schema that describes only `metadata`. It is for listing changes, never for undoing them. */
  bare(name: KindName): KindSchema {
    const metadata = this.ofKind({ group: '', version: 'v1', kind: 'ConfigMap' })?.shape.fields?.get('metadata');
    const shape = { type: 'struct', open: true, fields: new Map([['metadata', metadata ?? OPAQUE]]) } as const;
    const { group, version, kind } = name;
    return { group, version, kind, resource: '', namespaced: true, custom: true, hasStatusSubresource: false, shape };
  }
}
