package sheet

// A Type says how a column's cells are read.
type Type int

// The types of column.
const (
	Text     Type = iota // free text
	ID                   // one line of text; refused if a spreadsheet damaged it
	Keyword              // a word such as paid, in lower case
	Amount               // major units, in the currency of Column.Currency
	Currency             // an ISO 4217 code
	Date                 // a day, with or without a time
)

// A Column is a field that the caller wants. Headers match its name, or else an
// alias, whatever their case, spacing and punctuation.
type Column struct {
	Name     string
	Aliases  []string
	Type     Type
	Required bool   // the header must exist and no cell may be empty
	Currency string // for an Amount: the name of its Currency column
}

// Intents returns the columns of a list of approved payouts.
func Intents() []Column {
	return []Column{
		payoutID(), amountColumn("payout amount", "payment amount"), currencyColumn(),
		{Name: "recipient", Type: ID, Required: true, Aliases: []string{"recipient id", "payee", "beneficiary", "beneficiary id", "destination"}},
		{Name: "kind", Type: Keyword},
	}
}

// Statement returns the columns of a provider's statement. Its id is the
// provider's, and its reference is the payout's id. Exports differ in what they
// hold, so only the id and the money are required.
func Statement() []Column {
	return []Column{
		{Name: "id", Type: ID, Required: true, Aliases: []string{"transaction id", "transfer id", "source id", "TransferWise ID"}},
		{Name: "reference", Type: ID, Aliases: []string{"payment reference", "sender item id", "payment_metadata[payout_id]"}},
		amountColumn("gross"), currencyColumn(),
		{Name: "recipient", Type: ID, Aliases: []string{"payee", "beneficiary", "destination", "payee account number"}},
		statusColumn(), dateColumn(),
		{Name: "type", Type: Keyword, Aliases: []string{"reporting category"}},
		{Name: "key", Type: ID, Aliases: []string{"idempotency key", "request id"}},
	}
}

// Paid returns the columns of a list of payouts that were already made.
func Paid() []Column { return append(Intents(), statusColumn(), dateColumn()) }

func statusColumn() Column { return Column{Name: "status", Type: Keyword, Aliases: []string{"state"}} }

func dateColumn() Column {
	return Column{Name: "date", Type: Date, Aliases: []string{"created", "created at", "created utc", "date time", "time"}}
}

// Resolutions returns the columns of a list of outcomes that a person settled.
func Resolutions() []Column {
	return []Column{
		payoutID(),
		{Name: "as", Type: Keyword, Required: true, Aliases: []string{"resolve as", "resolution", "outcome"}},
		{Name: "reason", Required: true},
		{Name: "reference", Type: ID, Aliases: []string{"provider reference"}},
		{Name: "version", Type: ID, Aliases: []string{"if version"}},
		{Name: "kind", Type: Keyword},
	}
}

func payoutID() Column {
	return Column{Name: "id", Type: ID, Required: true, Aliases: []string{"payout id", "intent id"}}
}

func amountColumn(aliases ...string) Column {
	return Column{Name: "amount", Type: Amount, Required: true, Currency: "currency", Aliases: aliases}
}

// The currency column is optional because an amount's cell or header, or
// --currency, can name the currency. An amount without any is refused.
func currencyColumn() Column {
	return Column{Name: "currency", Type: Currency, Aliases: []string{"currency code", "ccy"}}
}
