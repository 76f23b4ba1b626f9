import { OPAQUE, type KindName, type KindSchema } from './shape.js';

const keyOf = (group: string, version: string, name: string): string => `${group}/${version}/${name}`;

/** Every known kind. Schemas come and go by source, such as one OpenAPI document or one CRD file. */
export class Catalog {
  private readonly bySource = new Map<string, readonly KindSchema[]>();
  private readonly byKind = new Map<string, KindSchema>();
  private readonly byResource = new Map<string, KindSchema>();

  set(source: string, schemas: readonly KindSchema[]): this {
    this.remove(source);
    this.bySource.set(source, schemas);
    for (const schema of schemas) {
      this.byKind.set(keyOf(schema.group, schema.version, schema.kind), schema);
      this.byResource.set(keyOf(schema.group, schema.version, schema.resource), schema);
    }
    return this;
  }

  remove(source: string): void {
    for (const { group, version, kind, resource } of this.bySource.get(source) ?? []) {
      this.byKind.delete(keyOf(group, version, kind));
      this.byResource.delete(keyOf(group, version, resource));
    }
    this.bySource.delete(source);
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

  /** A stand-in that knows `metadata` alone. It is for describing changes, never for undoing them. */
  bare(name: KindName): KindSchema {
    const metadata = this.ofKind({ group: '', version: 'v1', kind: 'ConfigMap' })?.shape.fields?.get('metadata');
    const shape = { type: 'struct', open: true, fields: new Map([['metadata', metadata ?? OPAQUE]]) } as const;
    return { ...name, resource: '', custom: true, hasStatusSubresource: false, shape };
  }
}
