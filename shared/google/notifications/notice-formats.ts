import type { Notice } from "./notice.ts";

type Event = Notice["event"];

/** Slack refuses a section of more than 3,000 characters, and escaping can make five of one. */
const MAX_MESSAGE_LENGTH = 500;
const MARKS = { info: "🔵", warning: "🟠", error: "🔴" };

/** The body that each kind of receiver takes. A message can quote a user, so it is never read as markup. */
export const NOTICE_FORMATS = {
  slack: (event: Event) => ({
    // This is what a phone's notification shows.
    text: escapeMarkup(headline(event)),
    mrkdwn: false,
    blocks: [{ type: "section", text: { type: "plain_text", text: escapeMarkup(fullText(event)), emoji: false } }],
  }),

  // Chat's `text` has no way to escape a mention, but a card's paragraph is HTML.
  googleChat: (event: Event) => ({
    fallbackText: headline(event),
    cardsV2: [
      {
        cardId: "event",
        card: {
          header: { title: headline(event) },
          sections: [{ widgets: [{ textParagraph: { text: escapeMarkup(shortMessage(event)) } }] }],
        },
      },
    ],
  }),

  webhook: (event: Event) => event,
};

function headline({ type, data }: Event): string {
  return `${MARKS[data.severity]} ${data.group ?? `pipeline ${data.pipeline}`}: ${type.replace(/^drover\./, "")}`;
}

function shortMessage({ data: { message } }: Event): string {
  const characters = [...message];
  return characters.length > MAX_MESSAGE_LENGTH ? `${characters.slice(0, MAX_MESSAGE_LENGTH).join("")}…` : message;
}

function fullText(event: Event): string {
  return `${headline(event)}\n${shortMessage(event)}`;
}

function escapeMarkup(text: string): string {
  return text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
}
