// HTML and XML in which everything that is put into a template stays text, unless it is markup itself.
import { printable } from '../text.js';

export class Markup {
  constructor(readonly source: string) {}
}

type Content = Markup | string | number | undefined | false | readonly Content[];

const escaped = (text: string): string =>
  text
    .split('\n')
    .map(printable)
    .join('\n')
    .replace(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`);

function sourceOf(content: Content): string {
  if (content instanceof Markup) return content.source;
  if (typeof content === 'object') return content.map(sourceOf).join('');
  return content === undefined || content === false ? '' : escaped(String(content));
}

export const markup = (parts: TemplateStringsArray, ...contents: Content[]): Markup =>
  new Markup(parts.map((part, index) => part + sourceOf(contents[index])).join(''));
