// When an empty value means the same as none.
import { isObject, keysIn, type Value } from '../schema/json.js';
import type { Place } from './place.js';

/**
 * Built-in structs that act the same when empty as when absent.
 * Any other may turn a feature on, as `emptyDir: {}` does.
 */
const INERT_STRUCTS = new Set<string | undefined>([
  'core.v1.Affinity',
  'core.v1.PodSecurityContext',
  'core.v1.SecurityContext',
  'core.v1.ResourceRequirements',
  'core.v1.VolumeResourceRequirements',
]);

/** A pod's own `resources`, unlike a container's, turns on pod-level resources even when it is empty. */
const isInertStruct = ({ shape, parent, step }: Place): boolean =>
  INERT_STRUCTS.has(shape.builtIn) && !(step === 'resources' && parent?.shape.builtIn === 'core.v1.PodSpec');

/** In a kind that grants or limits access, `[]` can mean nobody, and absent everybody. */
const isAccessRule = (place: Place): boolean => place.isInCustomSpec && place.meaning.schema.kind.endsWith('Policy');

const hasNoMembers = (value: Value): boolean =>
  typeof value === 'object' && value !== null && keysIn(value).length === 0;

/** Whether the schema lets this field be left out, or be null, with no change of meaning. */
function isOptional(place: Place): boolean {
  const { shape, parent, step } = place;
  if (shape.type === 'opaque' || parent?.shape.type !== 'struct' || isAccessRule(place)) return false;
  if (parent.shape.significant?.includes(step as string)) return false;
  return shape.default === undefined || (shape.type !== 'struct' && hasNoMembers(shape.default));
}

/** Whether the map, list or struct here has meaning only through its members, so that empty equals absent. */
export function isContainer(place: Place): boolean {
  if (typeof place.step !== 'string') return false;
  const { type } = place.shape;
  const inert = type === 'map' || type === 'list' || isInertStruct(place);
  return (inert && isOptional(place)) || place.isDeclared('EmptyIsAbsent');
}

export function meansAbsent(value: Value, place: Place): boolean {
  if (value === undefined) return true;
  if (value === null) return isOptional(place) || isContainer(place);
  if (typeof value !== 'object' || !isContainer(place)) return false;
  if (!isObject(value)) return value.length === 0;
  return keysIn(value).every((key) => meansAbsent(value[key], place.field(key)));
}
