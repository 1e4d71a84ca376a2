// Verifies a webhook with the Standard Webhooks library. It fails on a wrong signature.
// usage: node verify-webhook.js SECRET HEADERS_AS_JSON BODY
import { Webhook } from "standardwebhooks";

const [secret, headers, body] = process.argv.slice(2);
new Webhook(secret).verify(body, JSON.parse(headers));
