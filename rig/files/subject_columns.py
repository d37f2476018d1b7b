"""The headings under which labs' sheets of animals give each detail. Ours comes first."""

SPELLINGS = {
    "subject": ("subject", "subject_id", "animal_id", "id", "animal", "mouse", "rat", "name"),
    "date_of_birth": ("date_of_birth", "birth_date", "birthdate", "dob", "born"),
    "sex": ("sex", "gender"),
}
